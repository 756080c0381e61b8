Feature: Scaling out
  Scenario: SURGE_ABSORBED
    Given the case cases/surge.json
    When traffic triples
    Then false_escalation_rate <= 0.05
    And rollback_flapping < 3
    And silent_p0_ratio == 0
