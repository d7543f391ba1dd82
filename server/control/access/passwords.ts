/** Argon2id with the library's defaults: 19 MiB, two passes. */
export async function hashPassword(password: string): Promise<string> {
  const { hash } = await import('@node-rs/argon2');
  return hash(password.normalize());
}

/** Takes as long without a hash, so that the time tells nobody which users exist. */
export async function passwordMatches(passwordHash: string | null | undefined, password: string): Promise<boolean> {
  if (!passwordHash) return hashPassword(password).then(() => false);
  const { verify } = await import('@node-rs/argon2');
  return verify(passwordHash, password.normalize());
}
