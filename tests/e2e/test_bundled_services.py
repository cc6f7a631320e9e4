"""The bundled plugins with stand-ins for Matrix and GitLab, through the installed command."""

import json

from tests.servers.process import wait_for


def test_notify_signs_in_to_matrix_once_across_restarts(fh, web, blog):
    api, lines = "/_matrix/client/v3", []

    def room(visit):
        lines.append(json.loads(visit.body)["body"])
        return "{}"

    class Routes(dict):
        def get(self, path, default=None):
            return room if "/send/" in path else super().get(path, default)

    web.routes = Routes(web.routes)
    web.serve(f"{api}/login", json.dumps({"access_token": "t0ken", "user_id": "@bot:hs"}))
    web.serve(f"{api}/join/%23news%3Ahs", json.dumps({"room_id": "!news:hs"}))
    url = f"matrix://bot:s3cret@127.0.0.1:{web.port}/#news"
    fh.configure(plugins={"notify": {"destinations": {"ops": url}}})
    fh("plugin", "install", "notify")
    fh("add", blog.url, "--to", "notify/ops")
    for title in ("First", "Second"):
        blog.publish(title)
        fh("refresh", "--all")
        daemon = fh.start()
        wait_for(lambda title=title: lines and title in lines[-1], "the delivery")
        fh.wait_until_all_is_said()
        daemon.stop()
    assert (len(lines), len(web.hits(f"{api}/login"))) == (2, 1)


def test_a_gitlab_subgroups_merge_requests_are_followed_with_a_token(fh, web):
    url = web.url("/g/sub/app/-/merge_requests")

    def request(number):
        said = {"iid": number, "title": f"Fix {number}", "state": "opened"}
        return said | {"web_url": f"{url}/{number}", "created_at": f"2026-12-0{number}T09:00:00Z"}

    def listing(visit):
        allowed = visit.headers["Private-Token"] == "s3cret" and "labels=ui" in visit.path
        return json.dumps(requests) if allowed else ("", 404)

    requests = [request(1)]
    web.handle("/api/v4/projects/g%2Fsub%2Fapp/merge_requests", listing)
    fh.configure(plugins={"bugs": {"sites": {f'"{web.url()}"': "gitlab"}}})
    fh("plugin", "install", "bugs")
    daemon = fh.start()
    assert "no filter lable" in fh.fails("add", f"{url}?lable=ui")
    fh("add", f"{url}?label_name[]=ui", "--name", "app", "--header", "PRIVATE-TOKEN: s3cret")
    requests.insert(0, request(2))
    daemon.type("refresh app")
    daemon.wait_for_line(f"[g/sub/app merge requests] !2 Fix 2 {url}/2")
