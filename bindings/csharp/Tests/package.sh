#!/bin/sh
# package.sh DOTNET PACKAGE PAGE...: adds the package to a new project outside the checkout, as the first page says, and
# runs each page's C# blocks there as one program. A comment "// Prints: TEXT" names a line of the output.
set -eu
dotnet=$1 checkout=$PWD folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mkdir "$folder/dist" && cp "$2" "$folder/dist" && ln -s "$checkout/examples" "$folder"
add_package=$(sed -n "s|^dotnet \(add package .*\)CHECKOUT|\1$folder|p" "$3")
shift 2
cd "$folder"

cat > nuget.config <<XML
<configuration><packageSources><clear /></packageSources></configuration>
XML
cat > Readme.csproj <<XML
<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType><TargetFramework>net8.0</TargetFramework><UseAppHost>false</UseAppHost>
    <ImplicitUsings>enable</ImplicitUsings><Nullable>enable</Nullable>
    <TreatWarningsAsErrors>true</TreatWarningsAsErrors><DefaultItemExcludes>examples/**</DefaultItemExcludes>
  </PropertyGroup>
</Project>
XML
unset MXAUTOGRAD_LIBRARY
export NUGET_PACKAGES="$folder/packages"
"$dotnet" $add_package > log || { cat log; exit 1; }
for page in "$@"; do
  awk '/^```/ { inside = $0 == "```csharp"; next } inside' "$checkout/$page" > Program.cs
  "$dotnet" build --output bin --disable-build-servers --verbosity quiet -clp:NoSummary
  "$dotnet" bin/Readme.dll > output
  sed -n 's|.*// Prints: ||p' Program.cs | diff - output
  echo "The NuGet package installs, and $page runs on it."
done
