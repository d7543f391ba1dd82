/** @type {import('next').NextConfig} */
const config = {
  poweredByHeader: false,
  serverExternalPackages: [
    '@node-rs/argon2',
    '@prisma/adapter-libsql',
    '@prisma/adapter-pg',
    'libsql',
    'pg',
    'pg-copy-streams',
    '@node-rs/crc32',
    'avsc',
    'ibm_db',
    'iconv-lite',
    'kafkajs',
    'lz4-napi',
    'mssql',
    'mysql2',
    'nodemailer',
    'oracledb',
    'prom-client',
    'tedious',
    'zstddec',
  ],
  // `npm test` checks the types of the whole project.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
  outputFileTracingRoot: import.meta.dirname,
  // Only serverless hosts read the lists of files that each page needs, and tracing them is a third of the build.
  outputFileTracingExcludes: { 'next-server': ['**/*'] },
  webpack: (webpack) => ({
    ...webpack,
    plugins: webpack.plugins.filter((plugin) => plugin?.constructor.name !== 'TraceEntryPointsPlugin'),
  }),
  experimental: { webpackBuildWorker: true },
};

export default config;
