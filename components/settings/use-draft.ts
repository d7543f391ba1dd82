import { useState } from 'react';
import { patchBetween, type Settings } from './settings';

/** Settings being edited. `patch` has only what this user changed, so that saving undoes nobody else's change. */
export function useDraft(stored: Settings) {
  const [base, setBase] = useState(stored);
  const [values, setValues] = useState(stored);
  const patch = patchBetween(base, values);
  return { values, setValues, patch, changed: Object.keys(patch).length > 0, saved: () => setBase(values) };
}
