"""Run by a Python that has PyPI's google-reader: URL NAME TOKEN FEED_URL OTHER_FEED_URL."""

import sys

import google_reader as api

url, name, password, feed_url, other_url = sys.argv[1:]
client = api.Client(url)
auth = client.login(name, password)
token = client.get_token(auth)
assert client.get_user_info(auth).user_name == name

feed = client.quick_add_subscription(auth, token, feed_url).stream_id
old, new = api.get_label_id("Old"), api.get_label_id("New")
client.edit_subscription(auth, token, feed, "edit", add_label_id=old, title="Mine")
client.rename_tag(auth, token, old, "New")
assert api.Tag(new, "New", "folder") in client.list_tags(auth)
[listed] = client.list_subscriptions(auth)
assert (listed.title, listed.url, listed.categories[0].id) == ("Mine", feed_url, new)

first = client.get_stream_items_ids(auth, feed, limit=2, direction="asc")
rest = client.get_stream_items_ids(auth, feed, direction="asc", continuation=first.continuation)
ids = [api.get_long_item_id(int(each.id)) for each in first.item_refs + rest.item_refs]
items = client.get_stream_items_contents(auth, token, ids).items
assert [each.title for each in items] == ["c", "b", "a"]
assert "Some text." in items[0].content.content
assert items[0].enclosure[0].type == "audio/mpeg"


def count(stream, **options):
    return len(client.get_stream_items_ids(auth, stream, **options).item_refs)


client.edit_tags(auth, token, ids[:1], add_tags=[api.STREAM_READ, api.STREAM_STARRED])
assert count(feed, exclude_target=api.STREAM_READ) == 2
assert count(feed, include_target=api.STREAM_STARRED) == 1
client.mark_all_as_read(auth, token, new)
assert count(api.STREAM_READ) == 3

client.disable_tag(auth, token, new)
client.edit_subscription(auth, token, f"feed/{other_url}", "subscribe")
client.edit_subscription(auth, token, feed, "unsubscribe")
assert [each.url for each in client.list_subscriptions(auth)] == [other_url]
print("all is well")
