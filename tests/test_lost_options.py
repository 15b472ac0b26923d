import lapmark


def test_an_option_hidden_by_a_bare_wrapper_is_an_error_and_not_a_time_by_the_wrong_clock():
    def bare(function):
        return lambda state: function(state)

    @lapmark.register
    @bare
    @lapmark.option.use_cuda_time()
    def body(state):
        for _ in state:
            pass

    [row] = lapmark.run().rows
    assert row.skip.is_error and "functools.wraps hides option.use_cuda_time" in row.skip.message
