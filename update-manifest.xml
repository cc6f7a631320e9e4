<?xml version='1.0' encoding='UTF-8'?>
<update-manifest format="1">
  <plugin name="minesweeper" version="1.0.0">
    <api min="1" max="1"/>
    <description>Minesweeper for a whole room, on boards that need no guessing</description>
    <bundle path="bundles/minesweeper-1.0.0.zip" size="11385" sha256="f8513631df612d5c593f5c7795520bf63cf53b8c9a5e0e8ae389da671b9d780f"/>
  </plugin>
</update-manifest>
