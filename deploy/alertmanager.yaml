# Routes for netwatch's alerts. The two receivers deliver nothing until you give them a destination.
route:
  # The daemon's own NetwatchIncident alerts are low, medium or high, never critical. So they stay here,
  # and an incident pages once, through the rule NetwatchAttack.
  receiver: record
  # One group for each incident, and one for all else about a sensor.
  group_by: [instance, id]
  group_wait: 10s
  routes:
    - matchers: [severity="critical"]
      receiver: page

receivers:
  - name: page
  - name: record
