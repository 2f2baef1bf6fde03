memory:
  enabled: true
  # What is stored: fixes, findings, kinds of finding that recur, and other notes.
  experience_types: [success, failure, pattern, insight]
  learning:
    # A pattern below this is neither recognised nor logged by --learn.
    min_confidence_to_apply: 0.7
    # This many like findings make a pattern.
    pattern_recognition_threshold: 3
    # How alike, and how many, the experiences are that a new finding calls to mind.
    similarity_threshold: 0.7
    max_relevant_experiences: 10
  storage:
    max_size_mb: 100
    compression:
      enabled: true
      after_days: 30
  retention:
    max_age_days: 90
    max_experiences: 10000
    delete_strategy: oldest_first  # or lowest_confidence_first
