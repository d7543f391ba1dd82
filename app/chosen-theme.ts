import { cookies } from 'next/headers';
import { type Theme, THEME_COOKIE, themes } from '@/components/theme';

export async function chosenTheme(): Promise<Theme> {
  const chosen = (await cookies()).get(THEME_COOKIE)?.value;
  return themes.find((theme) => theme === chosen) ?? 'system';
}
