import shutil
from pathlib import Path

import pytest

from healthd import places


@pytest.fixture(autouse=True)
def no_litter(world):
    """Some of the store's stand-ins lie outside the world."""
    yield
    for folder in (world.state, world.state / "locks"):
        for spare in map(Path, places.spare_homes(str(folder), durable=False)):
            for of_any_user in spare.parent.glob(f"healthd-*-{spare.name.rpartition('-')[2]}"):
                shutil.rmtree(of_any_user, ignore_errors=True)
