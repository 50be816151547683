site_name: docwire
site_description: Documentation contracts, and a status catalog that is measured

# The workflow that publishes the site knows its address and the repository's.
site_url: !ENV [SITE_URL, ""]
repo_url: !ENV [REPOSITORY_URL, ""]
edit_uri: ""

theme:
  name: material
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - navigation.top
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

exclude_docs: |
  conftest.py
  __pycache__/
  /api/theme/

extra_css:
  - stylesheets/site.css

extra_javascript:
  - javascripts/search.js

nav:
  - Home: index.md
  - docwire:
      - install.md
      - docwire/start.md
      - docwire/audit.md
      - docwire/tutorial.md
      - A whole library: docwire/libraries.md
      - docwire/settings.md
      - docwire/contracts.md
      - docwire/catalog.md
      - docwire/measurement.md
      - docwire/regressions.md
      - docwire/ci.md
      - docwire/reference.md
      - docwire/flags.md
      - docwire/moving.md
  - Annotations:
      - Quickstart: agents/index.md
      - Status catalog: reference/status.md
      - agents/choosing.md
      - agents/service.md
      - agents/waiting.md
      - agents/async.md
      - agents/local-model.md
      - agents/testing.md
      - agents/differences.md
      - Roles (TnsAI):
          - agents/roles/agents.md
          - agents/roles/actions.md
          - agents/roles/tools.md
          - agents/roles/models.md
          - agents/roles/pipeline.md
          - agents/roles/correctness.md
          - agents/roles/states.md
          - agents/roles/safety.md
          - agents/roles/sandbox.md
          - agents/roles/resilience.md
          - agents/roles/observability.md
          - agents/roles/accountability.md
          - agents/roles/events.md
          - agents/roles/channels.md
          - agents/roles/coordination.md
          - agents/roles/memory.md
          - agents/roles/knowledge.md
          - agents/roles/search.md
          - agents/roles/graphs.md
      - Planning (Embabel):
          - agents/planning/tutorial.md
          - agents/planning/annotations.md
      - Workflows (LangChain4j):
          - agents/workflows/agents.md
          - agents/workflows/patterns.md
  - API:
      - api/docwire.md
      - api/annotated_agents.md
      - api/planning.md
      - api/workflows.md
      - api/tools.md
      - api/models.md
      - api/retrieval.md
      - api/testing.md
      - api/types.md
      - Roles:
          - api/roles/index.md
          - api/roles/actions.md
          - api/roles/models.md
          - api/roles/guards.md
          - api/roles/resilience.md
          - api/roles/observability.md
          - api/roles/coordination.md
          - api/roles/knowledge.md
  - Speed: speed.md
  - Contributing: contributing.md

plugins:
  - meta
  - search:
      # A name is found with its `@`, its parentheses and its owner, as in `@Retry(jitter=True)`.
      separator: '[\s\-,:;!=@\[\]()"`/|]+|\.(?!\d)|&[lg]t;'
      # The default drops common words, and with them `--since` and `--all`.
      pipeline: []
  - mkdocstrings:
      custom_templates: docs/api/theme
      handlers:
        python:
          options:
            docstring_section_style: list
            extensions:
              - unpack_typeddict
              - dataclasses # Before ours, which needs the signatures that this one writes.
              - docs/api/theme/public_api.py:
                  data_classes: annotated_agents.core.annotation.Annotation
                  internal:
                    - Approvals.__init__
                    - AuthorityScope.objection
                    - Context.__init__
                    - ConversationReader.__init__
                    - Execution.__init__
                    - Execution.mask
                    - Execution.progress
                    - KnowledgeBase.__init__
                    - PromptRunner.__init__
                    - Providers.embed
                    - Providers.find
                    - Tools.__init__
                    - Workflow.__init__
                    - Workflow.check
                    - Workflow.inputs
                    - Workflow.invoke
                    - Workflow.names
            filters: ["!^_"]
            inherited_members: true
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - admonition
  - attr_list
  - docwire:
      marks: true
      stack_tables: true
      search_rows: true
      api_links: [annotated_agents]
  - md_in_html
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.snippets:
      check_paths: true
  - pymdownx.superfences
  - pymdownx.tabbed:
      alternate_style: true
  - toc:
      permalink: true
