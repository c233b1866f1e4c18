from tests.support import faults
from tests.support.storm import Storm


def test_a_short_storm_of_every_kind_of_fault_loses_nothing(world):
    storm = Storm(world, seed=1, workspaces=10, files_each=10)
    storm.rage()
    assert (storm.done.total(), len(storm.done)) == (100, len(faults.WEIGHTS))
