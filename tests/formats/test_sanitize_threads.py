from concurrent.futures import ThreadPoolExecutor

from feedhost.formats.sanitize import safe_html


def test_threads_that_sanitise_at_once_keep_their_own_base():
    def links(number):
        base = f"https://site{number}.example/"
        return safe_html('<a href="page">x</a>' * 500, base).count(f'"{base}page"')

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(links, range(40))) == {500}
