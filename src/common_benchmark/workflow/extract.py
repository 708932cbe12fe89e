from pathlib import Path

from ..core.files import Content, write_files
from ..core.problems import InvalidInput
from ..core.words import listed
from ..protocol.load import extracts_in
from ..report.written import Written
from ..sources.database import Database
from ..sources.extracting import draw
from ..sources.warehouse import WarehouseFault
from ..study.options import PROTOCOL, Location


def extract(protocol: Location = PROTOCOL) -> Written:
    """Run the protocol's queries, and write their files: all of them whole, or none."""
    stated = extracts_in(Path(protocol))
    if not stated.data.extracts:
        fix = 'add extract: {connection: WAREHOUSE_URL, query: "select * from policy"} beside the path'
        raise InvalidInput(stated.problem(("data",), "nothing says how to draw the data", fix))
    contents, counts = dict[Path, Content](), {}
    with Database() as database:
        for own in stated.data.extracts:
            try:
                drawn, files = draw(own, database)
            except WarehouseFault as fault:
                raise InvalidInput(
                    stated.problem((*own.key, fault.setting), fault.cause, fault.fix)
                ) from None
            contents |= files
            counts[own.path] = drawn.records
        write_files(contents, durable=True)
    first = stated.data.extracts[0].path
    then = (
        '`benchmark split --relock "reason"` accepts any change'
        if stated.lock_folder.exists()
        else "`benchmark split` locks the partitions"
    )
    return Written(
        path=str(first.parent.resolve()),
        message=f"Wrote {listed(counts)}. {then}.",
        files={path.name: count for path, count in counts.items()},
    )
