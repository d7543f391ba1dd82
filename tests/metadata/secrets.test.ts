import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { openSecret, sealSecret, sessionSecret } from '@/server/control/secrets';
import { useHome } from '@/tests/access/site';

const place = useHome();

test('any text comes back as it was sealed, and no changed bit goes unnoticed', () => {
  const property = fc.property(fc.string({ unit: 'grapheme' }), fc.nat(), (secret, bit) => {
    const sealed = sealSecret(secret);
    expect(openSecret(sealed)).toBe(secret);
    expect(sealSecret(secret)).not.toBe(sealed);
    const bytes = Buffer.from(sealed.slice(3), 'base64url');
    bytes[(bit >> 3) % bytes.length] ^= 1 << (bit % 8);
    expect(() => openSecret(`v1.${bytes.toString('base64url')}`)).toThrow('damaged');
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('the key file is private, and its contents serve as TAILRACE_SECRET_KEY on another host', () => {
  const [sealed, session] = [sealSecret('s3cret'), sessionSecret()];
  const file = join(place.home, 'secret.key');
  const key = readFileSync(file, 'utf8');
  expect([statSync(place.home).mode & 0o777, statSync(file).mode & 0o777]).toEqual([0o700, 0o600]);

  rmSync(file);
  expect(() => openSecret(sealed)).toThrow(/secret\.key is missing/);
  vi.stubEnv('TAILRACE_SECRET_KEY', `${key}\r\n`);
  expect([openSecret(sealed), sessionSecret()]).toEqual(['s3cret', session]);
  vi.stubEnv('TAILRACE_SECRET_KEY', 'x'.repeat(32));
  expect(() => openSecret(sealed)).toThrow('another key');
  vi.stubEnv('TAILRACE_SECRET_KEY', 'short');
  expect(() => sealSecret('s3cret')).toThrow('shorter than 32');
});
