<?xml version='1.0' encoding='UTF-8'?>
<update-manifest format="1">
  <plugin name="blogpost" version="1.0.0">
    <api min="1" max="1"/>
    <description>Posts an item with a comment to a blog, by Micropub or MetaWeblog</description>
    <bundle path="bundles/blogpost-1.0.0.zip" size="7711" sha256="7230c35daaefaddb7a7b32fc83330c23ec02c3c283e6ddd9d0ebcbdb41560606"/>
  </plugin>
  <plugin name="bugs" version="1.1.0">
    <api min="1" max="1"/>
    <description>Answers #123 in a room, and follows GitHub, GitLab, Gitea, Forgejo and Bugzilla</description>
    <changes>Knows GitLab, and refuses filters that a tracker would ignore</changes>
    <bundle path="bundles/bugs-1.1.0.zip" size="32137" sha256="7909d7d6b791124e8d948350de15289813d9ae06d5c4c02c8b177d08277b8789"/>
  </plugin>
  <plugin name="forge" version="1.0.0">
    <api min="1" max="1"/>
    <description>Announces webhooks from GitHub, GitLab, Gitea, Forgejo and your own scripts</description>
    <bundle path="bundles/forge-1.0.0.zip" size="43928" sha256="36df14d4d19310adac652a7ac9e4c332f6390e0c78822c6d747bd32327ea30f0"/>
  </plugin>
  <plugin name="fulltext" version="1.0.1">
    <api min="1" max="1"/>
    <description>Fetches the article behind a teaser, so that it can be read and searched</description>
    <changes>Asks for the trafilatura that it needs</changes>
    <bundle path="bundles/fulltext-1.0.1.zip" size="5204" sha256="869517e3c3a51ae27439f5220de0b07024bbfd6e5416b5a9a422404b0507c260"/>
  </plugin>
  <plugin name="gemini" version="1.1.0">
    <api min="1" max="1"/>
    <description>Follows gemlogs: dated gemtext index pages and Shannon lines</description>
    <changes>A date with no time is the same day in every time zone</changes>
    <bundle path="bundles/gemini-1.1.0.zip" size="2944" sha256="7aed790b231a7bd202f19db1be1e08faf018b31c6272d79b689806074d0c56cb"/>
  </plugin>
  <plugin name="microformats" version="1.1.0">
    <api min="1" max="1"/>
    <description>Follows h-feed pages, and makes the microformats in items searchable</description>
    <changes>Shows all authors, and reads every date that a feed may have</changes>
    <bundle path="bundles/microformats-1.1.0.zip" size="9684" sha256="31294b0249ad452c592c73d0a65cd6350c26511ac992efc3a567e5d5a8154bf0"/>
  </plugin>
  <plugin name="minesweeper" version="1.0.0">
    <api min="1" max="1"/>
    <description>Minesweeper for a whole room, on boards that need no guessing</description>
    <bundle path="bundles/minesweeper-1.0.0.zip" size="11385" sha256="f619c3311af517af699801888294f5e437431fe9d968fa199e78c6d1f13053c2"/>
  </plugin>
  <plugin name="notify" version="1.1.0">
    <api min="1" max="1"/>
    <description>Sends a subscription on to Matrix, Discord, Slack, Telegram, mail or a webhook</description>
    <changes>Signs in to Matrix once, and waits when a service asks it to</changes>
    <bundle path="bundles/notify-1.1.0.zip" size="12140" sha256="e71d662d89cee52a37f8dff4efa2f28b15cdc427ecf70ee2d7059c6bec138181"/>
  </plugin>
  <plugin name="relay" version="1.0.0">
    <api min="1" max="1"/>
    <description>Bridges talk between chosen IRC and XMPP rooms</description>
    <bundle path="bundles/relay-1.0.0.zip" size="4062" sha256="6edddcb79c51568c120b48049605b30d40060a41161e2e435dbd795d89c3ea21"/>
  </plugin>
  <plugin name="scrape" version="1.1.0">
    <api min="1" max="1"/>
    <description>Makes a feed of a page that has none, from CSS or XPath selectors</description>
    <changes>Reads every date that a feed may have, in many languages</changes>
    <bundle path="bundles/scrape-1.1.0.zip" size="13045" sha256="7c4c3bcb142d83258bf66a7ba5b7bdb7d884f67c8334c3337b6e69b987a47355"/>
  </plugin>
  <plugin name="share" version="1.0.0">
    <api min="1" max="1"/>
    <description>Share links under each item on the web, with no third-party script</description>
    <bundle path="bundles/share-1.0.0.zip" size="2935" sha256="0f9c0a2324a24a6a8b56a45b8b7e4784745ebb4bf078a108a02c0c51de1fc934"/>
  </plugin>
</update-manifest>
