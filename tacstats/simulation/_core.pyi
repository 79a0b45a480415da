import numpy as np
from numpy.typing import NDArray

TACTICS: dict[str, tuple[str, ...]]
FAMILIES: tuple[str, ...]
FIGHT: np.dtype[np.void]
ABSENT: int
WIDTH: int
HEIGHT: int
STEPS_PER_SECOND: int
PLAYER_RADIUS: int
ENEMY_RADIUS: int
MAX_WALLS: int
WALL_GAP: int
WALL_MARGIN: int
SOURCE_HASH: str

def play(fights: NDArray[np.void], jobs: int) -> NDArray[np.void]: ...
def record(
    fight: NDArray[np.void],
) -> tuple[NDArray[np.void], NDArray[np.void], NDArray[np.void]]: ...
