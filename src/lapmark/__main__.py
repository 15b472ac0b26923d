from lapmark.runner.cli import main

raise SystemExit(main())
