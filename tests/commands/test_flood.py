from feedhost.commands.flood import BURST, SECONDS_EACH, FloodLimit, Verdict


def test_a_flood_gets_one_warning_and_affects_nobody_else():
    limit = FloodLimit()
    verdicts = [limit.judge("mallory", 0) for _ in range(BURST + 3)]
    assert verdicts == [Verdict.OBEY] * BURST + [Verdict.WARN] + [Verdict.IGNORE] * 2
    assert limit.judge("alice", 0) is Verdict.OBEY
    assert [limit.judge("mallory", SECONDS_EACH) for _ in "12"] == [Verdict.OBEY, Verdict.IGNORE]
