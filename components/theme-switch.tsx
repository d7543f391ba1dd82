'use client';

import { Monitor, Moon, Sun } from 'lucide-react';
import { useState } from 'react';
import { capitalize } from './format';
import { type Theme, THEME_COOKIE, themes } from './theme';

const icons = { system: Monitor, light: Sun, dark: Moon };
const YEAR_SECONDS = 365 * 24 * 60 * 60;

function applyTheme(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  document.cookie = `${THEME_COOKIE}=${theme}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
}

export function ThemeSwitch({ initial }: { initial: Theme }) {
  const [chosen, setChosen] = useState(initial);
  return (
    <div role="group" aria-label="Theme" className="flex rounded-md bg-sunken p-0.5">
      {themes.map((theme) => {
        const Icon = icons[theme];
        return (
          <button
            key={theme}
            type="button"
            title={`${capitalize(theme)} theme`}
            aria-label={`${capitalize(theme)} theme`}
            aria-pressed={theme === chosen}
            onClick={() => {
              applyTheme(theme);
              setChosen(theme);
            }}
            className="grid size-6 place-items-center rounded-sm text-muted hover:text-ink aria-pressed:bg-surface aria-pressed:text-ink aria-pressed:ring aria-pressed:ring-line"
          >
            <Icon className="icon size-3.5" />
          </button>
        );
      })}
    </div>
  );
}
