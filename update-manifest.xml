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
    <bundle path="bundles/bugs-1.0.0.zip" size="15423" sha256="114778ccec965511cd115978a7e93da84393e1ef10c721669b7905c231979165"/>
  </plugin>
  <plugin name="fulltext" version="1.0.0">
    <api min="1" max="1"/>
    <description>Fetches the article behind a teaser, so that it can be read and searched</description>
    <bundle path="bundles/fulltext-1.0.0.zip" size="4911" sha256="2a6be522058318bbdaeb98c5c4b240dfe000e52608ade983e78bf49ce8419ac9"/>
  </plugin>
  <plugin name="gemini" version="1.0.0">
    <api min="1" max="1"/>
    <description>Follows gemlogs: dated gemtext index pages and Shannon lines</description>
    <bundle path="bundles/gemini-1.0.0.zip" size="3039" sha256="5029501f34b328b06898fc7ddd73fb36cf2d9ce4ab2236d5c05a42f0464ef3c2"/>
  </plugin>
  <plugin name="microformats" version="1.0.0">
    <api min="1" max="1"/>
    <description>Follows h-feed pages, and makes the microformats in items searchable</description>
    <bundle path="bundles/microformats-1.0.0.zip" size="8291" sha256="65b10343218dc1057a04a10dc9e564faca7906e4efff675c9375eae45f8eb935"/>
  </plugin>
  <plugin name="minesweeper" version="1.0.0">
    <api min="1" max="1"/>
    <description>Minesweeper for a whole room, on boards that need no guessing</description>
    <bundle path="bundles/minesweeper-1.0.0.zip" size="11385" sha256="f8513631df612d5c593f5c7795520bf63cf53b8c9a5e0e8ae389da671b9d780f"/>
  </plugin>
  <plugin name="notify" version="1.0.0">
    <api min="1" max="1"/>
    <description>Sends a subscription on to Matrix, Discord, Slack, Telegram, mail or a webhook</description>
    <bundle path="bundles/notify-1.0.0.zip" size="3654" sha256="8e59361432c4ceef5aab029ce0529af103056a3d80c70fdce3af40bcc029e6b9"/>
  </plugin>
  <plugin name="relay" version="1.0.0">
    <api min="1" max="1"/>
    <description>Bridges talk between chosen IRC and XMPP rooms</description>
    <bundle path="bundles/relay-1.0.0.zip" size="4062" sha256="6edddcb79c51568c120b48049605b30d40060a41161e2e435dbd795d89c3ea21"/>
  </plugin>
  <plugin name="scrape" version="1.0.0">
    <api min="1" max="1"/>
    <description>Makes a feed of a page that has none, from CSS or XPath selectors</description>
    <bundle path="bundles/scrape-1.0.0.zip" size="13137" sha256="c3768fb1e5be8eaf306c8802a97dad8280ffc067d70d0485b5b7621169709ccf"/>
  </plugin>
  <plugin name="share" version="1.0.0">
    <api min="1" max="1"/>
    <description>Share links under each item on the web, with no third-party script</description>
    <bundle path="bundles/share-1.0.0.zip" size="2935" sha256="0f9c0a2324a24a6a8b56a45b8b7e4784745ebb4bf078a108a02c0c51de1fc934"/>
  </plugin>
</update-manifest>
