project:
  output-dir: _site
  render: ["*.qmd"]
  pre-render: tacstats export ../data --out _generated --published published.toml

engine: markdown

filters:
  - at: pre-ast
    path: fragments.lua
  - at: post-quarto
    path: unresolved.lua

format:
  html:
    minimal: true
    embed-resources: true
    html-math-method: mathml
    css: ../tacstats/reporting/assets/report.css
    toc: true
