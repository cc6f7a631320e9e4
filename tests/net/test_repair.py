from hypothesis import given
from hypothesis import strategies as st

from feedhost.net.repair import Repair

HEAD = b"HTTP/1.1 200 OK\r\nNo colon\r\n fold\r\nA: b\r\n c\r\nTransfer-Encoding: Chunked\r\n\r\n"
CLEAN = b"HTTP/1.1 200 OK\nA: b c\nTransfer-Encoding: Chunked\n\n"
SIZES = st.sampled_from([b"%x", b"%X  ", b" %x\t", b"%08x", b"%x ; a=b"])
CHUNKS = st.binary(min_size=1) | st.just(b"\r\n5 \r\n\r\n")


@given(st.lists(st.tuples(SIZES, CHUNKS)), st.lists(st.integers(0, 300)))
def test_where_packets_end_makes_no_difference(chunks, cuts):
    def body(pairs):
        return b"".join(size % len(data) + b"\r\n" + data + b"\r\n" for size, data in pairs)

    chunks.append((b"%x ", b""))
    sent = b"HTTP/1.1 100 Continue\r\n\r\n" + HEAD + body(chunks)
    cuts = [0, *sorted(cuts), None]
    repair = Repair()
    passed = b"".join(repair.feed(sent[cuts[at] : end]) for at, end in enumerate(cuts[1:]))
    assert passed == CLEAN + body((b"%x", data) for _, data in chunks)
