version: 2
updates:
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: monthly}
    cooldown: {default-days: 7}
    groups:
      actions: {patterns: ["*"]}
  - package-ecosystem: uv
    directory: /requirements
    schedule: {interval: monthly}
    cooldown: {default-days: 7}
    groups:
      libraries: {patterns: ["*"]}
  - package-ecosystem: docker
    directory: /
    schedule: {interval: monthly}
    cooldown: {default-days: 7}
