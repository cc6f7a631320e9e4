<?xml version='1.0' encoding='UTF-8'?>
<update-manifest format="1">
  <plugin name="blogpost" version="1.2.0">
    <api min="1" max="1"/>
    <description>Posts an item with a comment to a blog, by Micropub or MetaWeblog</description>
    <changes>Answers in the room's language</changes>
    <bundle path="bundles/blogpost-1.2.0.zip" size="22576" sha256="e6c99ef6e960b186fb19a67f7385d6d1d4f4b4e14ced90de3dd12c23a6fba8ef"/>
  </plugin>
  <plugin name="bugs" version="1.3.0">
    <api min="1" max="1"/>
    <description>Answers #123 in a room, and follows GitHub, GitLab, Gitea, Forgejo and Bugzilla</description>
    <changes>Answers in the room's language</changes>
    <bundle path="bundles/bugs-1.3.0.zip" size="44531" sha256="c234f69a5b27c756a04434871b0ba9cffedbb804348828d58017bcaa95d7900a"/>
  </plugin>
  <plugin name="forge" version="1.0.0">
    <api min="1" max="1"/>
    <description>Announces webhooks from GitHub, GitLab, Gitea, Forgejo and your own scripts</description>
    <bundle path="bundles/forge-1.0.0.zip" size="44191" sha256="f1fd7d201d276992a9a1d7af3496adbe9f33cbc265dabce5861550ac3068b039"/>
  </plugin>
  <plugin name="fulltext" version="1.2.0">
    <api min="1" max="1"/>
    <description>Fetches the article behind a teaser, so that it can be read and searched</description>
    <changes>Answers in the room's language</changes>
    <bundle path="bundles/fulltext-1.2.0.zip" size="13676" sha256="8058d32b954c9cd8300b5812565086d670327136c94af0c556a01233e6e5df30"/>
  </plugin>
  <plugin name="gemini" version="1.1.1">
    <api min="1" max="1"/>
    <description>Follows gemlogs: dated gemtext index pages and Shannon lines</description>
    <changes>Declares that it has no settings</changes>
    <bundle path="bundles/gemini-1.1.1.zip" size="2934" sha256="290fd431dd58722246525ebe9b528588b9df6d4ea9b9e4e2440c8e1c93888f58"/>
  </plugin>
  <plugin name="matrix" version="1.0.0">
    <api min="1" max="1"/>
    <description>Matrix as a chat network, encrypted rooms included</description>
    <bundle path="bundles/matrix-1.0.0.zip" size="82696" sha256="e2aea9b63dc3f7c7b1da41463f18d504487bac1fea44e877c4500e264cc2d23a"/>
  </plugin>
  <plugin name="microformats" version="1.2.0">
    <api min="1" max="1"/>
    <description>Follows h-feed pages, and makes the microformats in items searchable</description>
    <changes>Declares its settings</changes>
    <bundle path="bundles/microformats-1.2.0.zip" size="9768" sha256="f665227e8a256b33704bc132614f1ba642d483cb7b83b9541e1916e691faf570"/>
  </plugin>
  <plugin name="minesweeper" version="1.1.0">
    <api min="1" max="1"/>
    <description>Minesweeper for a whole room, on boards that need no guessing</description>
    <changes>Answers in the room's language</changes>
    <bundle path="bundles/minesweeper-1.1.0.zip" size="26121" sha256="fbed1bed96d097414edc9b9a171fde3864b6c465aa99aaef2f38f31289ff072d"/>
  </plugin>
  <plugin name="notify" version="1.2.0">
    <api min="1" max="1"/>
    <description>Sends a subscription on to Matrix, Discord, Slack, Telegram, mail or a webhook</description>
    <changes>Declares its settings, and that it uses the network</changes>
    <bundle path="bundles/notify-1.2.0.zip" size="12457" sha256="ee64f5aedee4d5be234bdbf13b9b7aa713773ea7146491af8f1201b6f402e09d"/>
  </plugin>
  <plugin name="relay" version="1.1.0">
    <api min="1" max="1"/>
    <description>Bridges talk between chosen IRC, XMPP and Matrix rooms</description>
    <changes>Relays messages of several lines, and declares its settings</changes>
    <bundle path="bundles/relay-1.1.0.zip" size="4352" sha256="da93c0564627ed81620ebe56f8bcf4b9d1a61316254d25e86631f04c6c88f076"/>
  </plugin>
  <plugin name="scrape" version="1.3.0">
    <api min="1" max="1"/>
    <description>Makes a feed of a page that has none, from CSS or XPath selectors</description>
    <changes>Answers in the room's language</changes>
    <bundle path="bundles/scrape-1.3.0.zip" size="31744" sha256="f7bda2993e085f69adcadae5819013d6fff6246d11847c994fe0e1cd920d2750"/>
  </plugin>
  <plugin name="share" version="1.1.0">
    <api min="1" max="1"/>
    <description>Share links under each item on the web, with no third-party script</description>
    <changes>Declares its settings</changes>
    <bundle path="bundles/share-1.1.0.zip" size="3007" sha256="c02886866f93b9761913072a74f81c4adb2e3cda7a36676216e1bc696056bd10"/>
  </plugin>
</update-manifest>
