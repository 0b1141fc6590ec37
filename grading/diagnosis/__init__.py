"""What the stages that compare answers share: sets of cases, their descriptions, and examples."""
