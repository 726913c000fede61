# Expert rules for the health score: stated here rather than extracted from samples. Only training reads them.
# To use your own, edit a copy and pass it to `netwatch train-health --rules`. See docs/health-model.md.
#
# when:    low, medium or high for delay, loss and congestion. A factor left out may be anything.
# then:    down, bad, poor, fair, good or perfect.
# support: above 0 and up to 1, the default. Of the rules for one condition, the best supported is where tuning starts.
version: 1

rules:
  - when: {delay: low, loss: low, congestion: low}
    then: perfect
    support: 1.0

  # A half-full link delays nobody.
  - when: {delay: low, loss: low, congestion: medium}
    then: perfect
    support: 0.9

  # Nothing makes up for losing most packets, or for waiting seconds on each.
  - when: {loss: high}
    then: down
    support: 1.0

  - when: {delay: high}
    then: down
    support: 0.9
