from types import SimpleNamespace as Bag

from twisted.internet.defer import Deferred

from feedhost.web.page_queue import PageQueue


def test_one_users_many_pages_leave_room_for_anothers():
    started = []
    pool = Bag(callInThreadWithCallback=lambda done, work: started.append((work(), done)))
    queue = PageQueue(Bag(getThreadPool=lambda: pool, callFromThread=lambda f, *args: f(*args)))
    for user in ["ada"] * 10 + ["bob"]:
        Deferred.fromCoroutine(queue.render(user, lambda user=user: user))
    assert [user for user, _ in started] == ["ada", "bob"]
    started[0][1](True, None)
    assert [user for user, _ in started] == ["ada", "bob", "ada"]
