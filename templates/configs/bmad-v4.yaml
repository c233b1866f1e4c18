# healthd wrote this because the real config could not be found. The paths below are BMAD's defaults.
# Before any work, ask the user to confirm that the project root is {{root}}
# The real config comes from {{get_from}}. Edit this file, and it is yours.
# Personas that are present:
{{#each}}
#   {{name}}: {{file}}
{{/each}}
prd:
  prdFile: docs/prd.md
architecture:
  architectureFile: docs/architecture.md
devStoryLocation: docs/stories
devLoadAlwaysFiles: []
