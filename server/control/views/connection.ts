/** All that a view may say of a connection. */
export interface ConnectionView {
  name: string;
  kind: string;
  address: string;
}

/** Selects a ConnectionView, so that no view even reads the URL. */
export const connectionView = { select: { name: true, kind: true, address: true } } as const;
