from collections.abc import Sequence

IS_EMULATED: bool

def sort(
    library: object,
    keys: object,
    sorted: object | None,
    indices: object | None,
    axis: int,
    descending: bool,
) -> None: ...
def top_k(
    library: object, keys: object, best: object, indices: object, k: int, axis: int, largest: bool
) -> None: ...
def select(
    library: object,
    keys: object,
    found: object,
    indices: object,
    ranks: Sequence[int],
    axis: int,
    propagates_nans: bool,
) -> None: ...
def unique(
    library: object, keys: object, distinct: object, inverse: object | None, counts: object | None
) -> int: ...
def search(
    library: object, sorted: object, values: object, bounds: object, right: bool
) -> None: ...
def lexsort(library: object, columns: Sequence[object], indices: object) -> None: ...
def new_stream(device: int) -> int: ...
def order_streams(device: int, first: int, then: int) -> None: ...
def wait_for_stream(device: int, stream: int) -> None: ...
