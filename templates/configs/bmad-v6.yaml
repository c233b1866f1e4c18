# healthd wrote this because the real config could not be found. The paths below are BMAD's defaults.
# Before any work, ask the user to confirm that the project root is {{root}}
# The real config comes from {{get_from}}. Edit this file, and it is yours.
project_name: "{{project}}"
output_folder: _bmad-output
planning_artifacts: "{project-root}/_bmad-output/planning-artifacts"
implementation_artifacts: "{project-root}/_bmad-output/implementation-artifacts"
