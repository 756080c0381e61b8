Feature: Scaling out
  Scenario: A morning surge
    Given the case cases/surge.json
    When traffic triples
    Then the outcome is "scaled out"
    And recovered_in_minutes < 3
