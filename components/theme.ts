export const themes = ['system', 'light', 'dark'] as const;
export type Theme = (typeof themes)[number];

/** A cookie, so that the server renders the right theme and nothing flashes. */
export const THEME_COOKIE = 'tailrace-theme';
