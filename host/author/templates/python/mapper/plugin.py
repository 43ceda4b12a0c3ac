from collections.abc import Iterator
from typing import Annotated

from millrace import mapper


# Parameters after the `*` are options that the job file may set. `stateless` promises that nothing
# is kept from one record to the next, so that all cores can share the work.
@mapper(takes=("any", "text"), emits=("text", "i64"), stateless=True)
def words(
    _offset: object, line: str, *, min_length: Annotated[int, "Shorter words are left out."] = 1
) -> Iterator[tuple[str, int]]:
    for word in line.split():
        if len(word) >= min_length:
            yield word, 1
