"""The commands that tell whether the loop works."""
