from expander.evolution.compiling import kernel


def test_a_kernel_runs_where_its_code_cannot_be_cached():
    # A function without a source file leaves numba with no place, as read-only folders do.
    assert kernel()(eval("lambda number: number + 1"))(1) == 2
