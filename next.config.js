/** @type {import('next').NextConfig} */
const config = {
  poweredByHeader: false,
  serverExternalPackages: ['@node-rs/argon2', '@prisma/adapter-libsql', '@prisma/adapter-pg', 'libsql', 'pg'],
  // `npm test` checks the types of the whole project.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
  outputFileTracingRoot: import.meta.dirname,
};

export default config;
