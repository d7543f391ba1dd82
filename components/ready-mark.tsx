'use client';

import { useEffect } from 'react';

/** Sets `data-ready` on the document once its buttons work, for browser tests and users' own scripts to wait on. */
export function ReadyMark() {
  useEffect(() => document.documentElement.setAttribute('data-ready', ''), []);
  return null;
}
