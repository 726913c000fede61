from hypothesis import given
from hypothesis import strategies as st

from netwatch.compiling import kernel
from netwatch.health.forecast.window import RANKED, admit, new_window


@kernel
def admitted(window, earlier, value):
    return admit(window, earlier, value)


@given(st.lists(st.integers(-3, 3).map(float), max_size=60), st.integers(1, 9))
def test_holds_the_latest_values_in_order(values, size):
    window = new_window(size)
    for earlier, value in enumerate(values):
        held = admitted(window, earlier, value)
        assert window[RANKED, :held].tolist() == sorted(values[: earlier + 1][-size:])
