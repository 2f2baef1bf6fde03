"""Whether the loop works: statistics, and tuning recall to its history."""
