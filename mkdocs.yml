site_name: activegp
site_dir: build/manual
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme: readthedocs
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            separate_signature: true
extra_css: [manual.css]
nav:
  - index.md
  - Label a file: [labelling.md, page.md, files.md, projects.md]
  - In Python: [loop.md, quality.md, classifiers.md, encoders.md, heads.md, samplers.md, drop-ins.md, scale.md]
  - Compare on your data: [simulate.md, evaluate.md]
  - Benchmarks: [benchmarks.md, head-benchmarks.md, sampler-benchmarks.md, speed.md]
  - Background: [methods.md, limits.md, architecture.md, reference.md]
