from pathlib import Path

from benchyard.formats.callgrind import read_dumps
from benchyard.model.callgraph import Call, Node, Place

TEXT = """# callgrind format
version: 1
part: 1
desc: Trigger: --dump-before=start
positions: instr line
events: Ir
fn=skipped
0x1 1 99
totals: 99

part: 2
desc: Trigger: --dump-before=stop
positions: instr line
events: Ir Dr D1mr DLmr
summary: 16
ob=/bin/app
fl=a.cc
fn=operator=(int)'main
0x10 3 4 9 1
fi=b.h
0x14 7 5
cob=/lib/libc.so
cfi=???
cfn=memcpy'operator=(int)'main
calls=2 0x99 0
0x18 7 7 0 0 1
fe=???
cfn=own
calls=0 0x50 0
0x20 0 1
totals: 16

part: 3
desc: Trigger: --dump-before=stop
fn=cut off
0x1 1"""


def test_costs_calls_and_a_file_that_is_cut_off():
    Path("out").write_text(TEXT)
    skipped, read = read_dumps(Path("out"), lambda trigger: trigger.endswith("stop"))
    assert (skipped.trigger, skipped.own) == ("--dump-before=start", {})
    node = Node("/bin/app", "operator=(int)", "main")
    assert read.own == {Place(node, 0x10, "a.cc", 3): 4 + 10, Place(node, 0x14, "b.h", 7): 5}
    assert read.calls == [
        Call(
            Place(node, 0x18, "b.h", 7),
            Node("/lib/libc.so", "memcpy", "operator=(int)'main"),
            2,
            107,
        ),
        Call(Place(node, 0x20, "", 0), Node("/bin/app", "own"), 0, 1),
    ]
