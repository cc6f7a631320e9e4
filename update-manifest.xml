<?xml version='1.0' encoding='UTF-8'?>
<update-manifest format="1">
  <plugin name="blogpost" version="1.0.0">
    <api min="1" max="1"/>
    <description>Posts an item with a comment to a blog, by Micropub or MetaWeblog</description>
    <bundle path="bundles/blogpost-1.0.0.zip" size="7711" sha256="7230c35daaefaddb7a7b32fc83330c23ec02c3c283e6ddd9d0ebcbdb41560606"/>
  </plugin>
  <plugin name="bugs" version="1.0.0">
    <api min="1" max="1"/>
    <description>Answers #123 in a room, and follows GitHub, Gitea, Forgejo and Bugzilla trackers</description>
    <bundle path="bundles/bugs-1.0.0.zip" size="16146" sha256="d07f366327e1f8efba057c957fde73371804c6c8acd383842f414116744c0459"/>
  </plugin>
  <plugin name="fulltext" version="1.0.0">
    <api min="1" max="1"/>
    <description>Fetches the article behind a teaser, so that it can be read and searched</description>
    <bundle path="bundles/fulltext-1.0.0.zip" size="5151" sha256="24ce128998402d42488d111b681caa96a7d225b5932e28e44af85a5fa84fb4d2"/>
  </plugin>
  <plugin name="gemini" version="1.0.0">
    <api min="1" max="1"/>
    <description>Follows gemlogs: dated gemtext index pages and Shannon lines</description>
    <bundle path="bundles/gemini-1.0.0.zip" size="3039" sha256="5029501f34b328b06898fc7ddd73fb36cf2d9ce4ab2236d5c05a42f0464ef3c2"/>
  </plugin>
  <plugin name="microformats" version="1.0.0">
    <api min="1" max="1"/>
    <description>Follows h-feed pages, and makes the microformats in items searchable</description>
    <bundle path="bundles/microformats-1.0.0.zip" size="9615" sha256="e3b2bfe901f5553f48d01ac56eb79705d39b7d6be64f5ed6130257b929670a7a"/>
  </plugin>
  <plugin name="minesweeper" version="1.0.0">
    <api min="1" max="1"/>
    <description>Minesweeper for a whole room, on boards that need no guessing</description>
    <bundle path="bundles/minesweeper-1.0.0.zip" size="11385" sha256="f619c3311af517af699801888294f5e437431fe9d968fa199e78c6d1f13053c2"/>
  </plugin>
  <plugin name="notify" version="1.0.0">
    <api min="1" max="1"/>
    <description>Sends a subscription on to Matrix, Discord, Slack, Telegram, mail or a webhook</description>
    <bundle path="bundles/notify-1.0.0.zip" size="4754" sha256="99d1c9a57fc6855046bf491d619325820ae1c9d78464d1d23dd35ca72c91ce63"/>
  </plugin>
  <plugin name="relay" version="1.0.0">
    <api min="1" max="1"/>
    <description>Bridges talk between chosen IRC and XMPP rooms</description>
    <bundle path="bundles/relay-1.0.0.zip" size="4062" sha256="6edddcb79c51568c120b48049605b30d40060a41161e2e435dbd795d89c3ea21"/>
  </plugin>
  <plugin name="scrape" version="1.0.0">
    <api min="1" max="1"/>
    <description>Makes a feed of a page that has none, from CSS or XPath selectors</description>
    <bundle path="bundles/scrape-1.0.0.zip" size="13472" sha256="b8efaa8c4e5f48c26860364f5e938595694acb99ff4371f59b09818b29edf0ab"/>
  </plugin>
  <plugin name="share" version="1.0.0">
    <api min="1" max="1"/>
    <description>Share links under each item on the web, with no third-party script</description>
    <bundle path="bundles/share-1.0.0.zip" size="2935" sha256="0f9c0a2324a24a6a8b56a45b8b7e4784745ebb4bf078a108a02c0c51de1fc934"/>
  </plugin>
</update-manifest>
