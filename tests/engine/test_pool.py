"""Which work of a load goes side by side."""

import threading

import pytest

from playhead.core.limits import MEGABYTE
from playhead.read import pool

MANY = 3 * pool.THREADS


def thread_of(_):
    return threading.current_thread()


def threads_of_file(_):
    return thread_of(_), set(pool.map_pieces(thread_of, range(5)))


@pytest.mark.parametrize("sizes", [[MEGABYTE] * 2, [50 * MEGABYTE] * MANY])
def test_small_or_even_files_go_side_by_side_and_start_no_more_threads(sizes):
    for own, of_pieces in pool.map_files(threads_of_file, sizes, sizes):
        assert own is not threading.current_thread()
        assert of_pieces == {own}


def test_where_one_file_is_most_of_the_work_its_pieces_go_side_by_side():
    sizes = [MEGABYTE] * MANY + [500 * MEGABYTE]
    for own, of_pieces in pool.map_files(threads_of_file, sizes, sizes):
        assert own is threading.current_thread()
        assert own not in of_pieces
