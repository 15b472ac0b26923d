"""Results as plain data, and the arithmetic on them. Imports no other part of lapmark."""
