from collections.abc import Iterable, Iterator
from typing import Annotated

from millrace import reducer


# Parameters after the `*` are options that the job file may set. `stateless` promises that nothing
# is kept from one key to the next, so that all cores can share the work.
@reducer(takes=("text", "i64"), emits=("text", "i64"), stateless=True)
def frequent(
    word: str, counts: Iterable[int], *, at_least: Annotated[int, "Keys with a smaller total are left out."] = 1
) -> Iterator[tuple[str, int]]:
    total = sum(counts)
    if total >= at_least:
        yield word, total
