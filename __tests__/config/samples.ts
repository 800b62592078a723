export const EVERY_SETTING = `version: 1
notify: pull-request
approval: pull-request
rehearse: true
hold: false
lock-timeout: 90s
verify-timeout: 1h 30m
labels: [certificates, sécurité]
assignees: maintainer
reviewers: ['@acme/platform']
thresholds:
  due: 3w
  ca-due: 365d
  critical: 48h
  slow-rollout: 12
renewal-hours:
  days: [mon, tue]
  from: '22:00'
  to: '04:00'
  timezone: Europe/Berlin
freezes:
  - from: 2027-11-20
    until: 2027-11-30
    reason: Black Friday
severities:
  slow-rollout: off
ignore:
  - module.legacy["a, b"]
waivers:
  - rule: certificate-due
    address: tls_self_signed_cert.web
    reason: Retired in the spring
    until: 2027-03-14
endpoints:
  - host: 192.0.2.7
    port: 8443
    server-name: shop.example.com
    certificate: tls_self_signed_cert.web
    workspace: '010'
roots:
  - path: live/*
    tool: tofu
    workspaces: [prod, '010']
    var-files: ['vars/{workspace}.tfvars']
    backend-config: [key=edge]
    owners: [maintainer]
    ignore: [local_file.old]
    endpoints:
      - host: example.com
  - path: web
    environments:
      - name: prod
        backend-config: backends/prod.hcl
        var-files: [envs/prod.tfvars]
        workspace: blue
    endpoints:
      - host: example.com
        environment: prod
`

/** Files that certgate and an editor both refuse, with what certgate says. */
export const MISTAKES: [string, RegExp][] = [
  ['version: 2', /upgrade certgate/],
  ['notfy: none', /`notfy` is not a setting.*Did you mean `notify`/],
  ['notify: slack', /issue, pull-request, none/],
  ['fail-on: never', /cannot be set in this file/],
  ['rehearse: maybe', /true or false/],
  ['thresholds:\n  due: 30', /line 2.*with its unit/],
  ['severities:\n  certificate-du: block', /Did you mean `certificate-due`/],
  ['severities:\n  plan-errored: off', /not a setting/],
  ['endpoints:\n  - host: https://example.com', /bare host name/],
  ['endpoints:\n  - host: example.com\n    port: 70000', /line 3.*1 to 65535/],
  ['roots:\n  - path: a\n    tool: ./terraform', /terraform, tofu/],
  ['roots:\n  - path: a\n    workspace: prod', /Did you mean `workspaces`/],
  ['waivers:\n  - rule: certificate-due\n    address: a.b\n    reason: c', /until` is missing/],
  ['waivers:\n  - { rule: certificate-due, address: a.b, reason: c, until: 01/02/2027 }', /year first/],
  ['roots:\n  - path: a\n    environments:\n      - workspace: prod', /line 4.*name` is missing/],
  ['renewal-hours:\n  days:\n    - mon\n    - thurday', /line 4.*must be a day/],
  ['renewal-hours:\n  days: mon-fri', /line 2.*such as \[mon, tue\]/],
  ['renewal-hours:\n  from: 9am', /line 2.*24-hour clock/],
  ['renewal-hours:\n  from: "09:00"\n  timezone: BST', /line 3.*area and city/],
  ['renewal-hours:\n  time-zone: UTC', /Did you mean `timezone`/],
  ['freezes:\n  - from: 2027-01-01\n    to: 2027-01-05', /line 3.*from, until, reason/],
  ['- notify', /mapping/],
]
