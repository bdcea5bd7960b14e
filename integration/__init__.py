"""Tests of real mayfly processes, beside real clients and real Redis and Valkey."""
