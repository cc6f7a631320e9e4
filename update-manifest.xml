<?xml version='1.0' encoding='UTF-8'?>
<update-manifest format="1">
  <plugin name="blogpost" version="1.0.0">
    <api min="1" max="1"/>
    <description>Posts an item with a comment to a blog, by Micropub or MetaWeblog</description>
    <bundle path="bundles/blogpost-1.0.0.zip" size="6486" sha256="0bc5f4f3d8e6c5b9566665bbe8b25a7839f49fef6f3eec6548891072c4965df6"/>
  </plugin>
  <plugin name="bugs" version="1.0.0">
    <api min="1" max="1"/>
    <description>Answers #123 in a room, and follows GitHub, Gitea, Forgejo and Bugzilla trackers</description>
    <bundle path="bundles/bugs-1.0.0.zip" size="13729" sha256="4449e0f65d481161a8f73722af1e821d3968aebf95ef06de162e11dfedcbb196"/>
  </plugin>
  <plugin name="fulltext" version="1.0.0">
    <api min="1" max="1"/>
    <description>Fetches the article behind a teaser, so that it can be read and searched</description>
    <bundle path="bundles/fulltext-1.0.0.zip" size="3758" sha256="7334ce4dca4df8538edceaedb9c6fe9d8a1fbbaff394ac3c86d5f61a8a4293da"/>
  </plugin>
  <plugin name="gemini" version="1.0.0">
    <api min="1" max="1"/>
    <description>Follows gemlogs: dated gemtext index pages and Shannon lines</description>
    <bundle path="bundles/gemini-1.0.0.zip" size="2126" sha256="9da4ce7949f859e36e4a7fb9c784d712ac9cf08bb2a09e0bef244af2b555f1cb"/>
  </plugin>
  <plugin name="microformats" version="1.0.0">
    <api min="1" max="1"/>
    <description>Follows h-feed pages, and makes the microformats in items searchable</description>
    <bundle path="bundles/microformats-1.0.0.zip" size="7239" sha256="bb5dbae21ca25c0c9864f4c0023095ea7e186ce68063fce0a1890d203bcf1315"/>
  </plugin>
  <plugin name="minesweeper" version="1.0.0">
    <api min="1" max="1"/>
    <description>Minesweeper for a whole room, on boards that need no guessing</description>
    <bundle path="bundles/minesweeper-1.0.0.zip" size="11385" sha256="f8513631df612d5c593f5c7795520bf63cf53b8c9a5e0e8ae389da671b9d780f"/>
  </plugin>
  <plugin name="notify" version="1.0.0">
    <api min="1" max="1"/>
    <description>Sends a subscription on to Matrix, Discord, Slack, Telegram, mail or a webhook</description>
    <bundle path="bundles/notify-1.0.0.zip" size="2471" sha256="687b16831aedbb352ac8b1cb42599c678bec1578b95e4c21ef28352c82519a97"/>
  </plugin>
  <plugin name="relay" version="1.0.0">
    <api min="1" max="1"/>
    <description>Bridges talk between chosen IRC and XMPP rooms</description>
    <bundle path="bundles/relay-1.0.0.zip" size="3074" sha256="3ff75d1e14f3b85a89aa7099b62668f43d7c47edc522565f48f6d648bc647e67"/>
  </plugin>
  <plugin name="scrape" version="1.0.0">
    <api min="1" max="1"/>
    <description>Makes a feed of a page that has none, from CSS or XPath selectors</description>
    <bundle path="bundles/scrape-1.0.0.zip" size="11325" sha256="1f3f02a1ede33cabd7ea5d725f0b5c22a4e5b11df63d6b80d0c2e7987a7feb39"/>
  </plugin>
  <plugin name="share" version="1.0.0">
    <api min="1" max="1"/>
    <description>Share links under each item on the web, with no third-party script</description>
    <bundle path="bundles/share-1.0.0.zip" size="2271" sha256="bb0d5c1e6f02d4fdf2fe7c32ddcf1f8d4900065a2dab80b679acc00a26d2cf06"/>
  </plugin>
</update-manifest>
