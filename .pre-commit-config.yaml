# The quick half of scripts/lint, with the tools that scripts/test installs. See CONTRIBUTING.md.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: lint-imports
        name: imports run one way
        entry: .venv/bin/lint-imports
        language: system
        files: ^(flagpanel|grading)/.*\.py$|^pyproject\.toml$
        pass_filenames: false
