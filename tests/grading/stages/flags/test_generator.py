from grading.stages.flags.dataset import read_data
from grading.stages.flags.generator import generate, write_data
from tests.grading.stages.flags.unboxed import PACKET, WHOLE


def test_the_committed_data_is_what_the_generator_gives(tmp_path):
    write_data(generate(PACKET.spec.flags), tmp_path)
    assert read_data(tmp_path) == read_data(PACKET.handout)


def test_the_data_has_the_sizes_that_the_brief_states():
    assert (len(set(WHOLE.matrix.user_ids)), len(WHOLE.matrix.flags), len(WHOLE.decisions)) == (
        10_000,
        7,
        200,
    )
